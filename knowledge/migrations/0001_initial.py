import django.db.models.deletion
import django.utils.timezone
import knowledge.models.documents
import simple_history.models
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('productlines', '0002_shared'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='DeletedDocument',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('filename', models.CharField(help_text='The name that the document had.', max_length=400, verbose_name='file name')),
                ('deleted_at', models.DateTimeField(default=django.utils.timezone.now, help_text='When it was deleted.', verbose_name='deleted')),
                ('line', models.ForeignKey(help_text="The line that this belongs to. It can't be changed later.", on_delete=django.db.models.deletion.CASCADE, related_name='+', to='productlines.productline', verbose_name='product line')),
            ],
            options={
                'verbose_name': 'deleted document',
                'verbose_name_plural': 'deleted documents',
            },
        ),
        migrations.CreateModel(
            name='HistoricalKnowledgeBase',
            fields=[
                ('id', models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name='ID')),
                ('version', models.PositiveIntegerField(default=1, editable=False, verbose_name='version')),
                ('updated_at', models.DateTimeField(blank=True, editable=False, verbose_name='updated')),
                ('name', models.CharField(help_text='A subject, such as Architecture. Anchors cite it.', max_length=100, verbose_name='name')),
                ('description', models.CharField(blank=True, help_text='What belongs here, in a sentence.', max_length=500, verbose_name='description')),
                ('history_id', models.AutoField(primary_key=True, serialize=False)),
                ('history_date', models.DateTimeField(db_index=True)),
                ('history_change_reason', models.TextField(null=True)),
                ('history_type', models.CharField(choices=[('+', 'Created'), ('~', 'Changed'), ('-', 'Deleted')], max_length=1)),
                ('history_user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('line', models.ForeignKey(blank=True, db_constraint=False, help_text="The line that this belongs to. It can't be changed later.", null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='productlines.productline', verbose_name='product line')),
            ],
            options={
                'verbose_name': 'historical knowledge base',
                'verbose_name_plural': 'historical knowledge bases',
                'ordering': ('-history_date', '-history_id'),
                'get_latest_by': ('history_date', 'history_id'),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name='KnowledgeBase',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('version', models.PositiveIntegerField(default=1, editable=False, verbose_name='version')),
                ('updated_at', models.DateTimeField(auto_now=True, verbose_name='updated')),
                ('name', models.CharField(help_text='A subject, such as Architecture. Anchors cite it.', max_length=100, verbose_name='name')),
                ('description', models.CharField(blank=True, help_text='What belongs here, in a sentence.', max_length=500, verbose_name='description')),
                ('line', models.ForeignKey(help_text="The line that this belongs to. It can't be changed later.", on_delete=django.db.models.deletion.CASCADE, related_name='+', to='productlines.productline', verbose_name='product line')),
            ],
            options={
                'verbose_name': 'knowledge base',
                'verbose_name_plural': 'knowledge bases',
                'ordering': ['name', 'pk'],
            },
        ),
        migrations.CreateModel(
            name='Document',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('filename', models.CharField(help_text='A file of the same name in the same knowledge base becomes a new version.', max_length=400, verbose_name='file name')),
                ('title', models.CharField(help_text='Shown to readers and cited in anchors.', max_length=200, verbose_name='title')),
                ('status', models.CharField(choices=[('queued', 'Queued'), ('processing', 'Processing'), ('ready', 'Ready'), ('review', 'Needs review'), ('failed', 'Failed')], default='queued', help_text='Of the latest version. The published one answers searches until a new one is ready.', max_length=10, verbose_name='status')),
                ('error', models.TextField(blank=True, help_text='Why it failed or needs review, or what of it could not be read.', verbose_name='reason')),
                ('archived', models.BooleanField(default=False, help_text='Kept, but left out of pages, searches and prompts.', verbose_name='archived')),
                ('pruned', models.BooleanField(default=False, help_text='Archived by an import, so it returns when its file does.', verbose_name='pruned')),
                ('written', models.BooleanField(default=False, help_text='Has no file elsewhere, so an import never prunes it.', verbose_name='written here')),
                ('review_by', models.DateField(blank=True, default=knowledge.models.documents.next_review, help_text='Past this date it ranks lower and its anchors say so. Leave empty for never.', null=True, verbose_name='review by')),
                ('reading_order', models.PositiveSmallIntegerField(blank=True, help_text="Its place on a newcomer's reading path, lowest first. Leave empty to keep it off.", null=True, verbose_name='reading order')),
                ('version', models.PositiveIntegerField(default=1, editable=False, help_text='Counts uploads and edits, to refuse a stale save.', verbose_name='edits')),
                ('updated_at', models.DateTimeField(default=django.utils.timezone.now, editable=False, help_text='When it was last uploaded or edited.', verbose_name='updated')),
                ('keeper', models.ForeignKey(blank=True, help_text='Who answers for this document being right.', null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='keeper')),
                ('line', models.ForeignKey(help_text="The line that this belongs to. It can't be changed later.", on_delete=django.db.models.deletion.CASCADE, related_name='+', to='productlines.productline', verbose_name='product line')),
                ('base', models.ForeignKey(help_text="Where the document is kept. It can't be changed later.", on_delete=django.db.models.deletion.CASCADE, related_name='documents', to='knowledge.knowledgebase', verbose_name='knowledge base')),
            ],
            options={
                'verbose_name': 'document',
                'verbose_name_plural': 'documents',
            },
        ),
        migrations.CreateModel(
            name='Version',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField(default=1, help_text='Counts from 1 in each document.', verbose_name='number')),
                ('state', models.CharField(choices=[('queued', 'Queued'), ('processing', 'Processing'), ('accepted', 'Accepted'), ('review', 'Needs review'), ('failed', 'Failed'), ('rejected', 'Rejected')], default='queued', help_text='How far it has come.', max_length=10, verbose_name='state')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, help_text='When it was added.', verbose_name='added')),
                ('proposed', models.BooleanField(default=False, help_text='Came from a member, so an owner must publish it.', verbose_name='proposed')),
                ('approved', models.BooleanField(default=False, help_text="An owner has read it, so screening doesn't hold it.", verbose_name='approved')),
                ('checksum', models.CharField(blank=True, help_text='SHA-256 of the file.', max_length=64, verbose_name='checksum')),
                ('original', models.CharField(blank=True, help_text="The file's place in the uploads folder.", max_length=100, verbose_name='original')),
                ('had_secrets', models.BooleanField(default=False, help_text='If so, only owners can download the original.', verbose_name='had secrets')),
                ('tries', models.PositiveSmallIntegerField(default=0, help_text='How often a worker has taken it.', verbose_name='tries')),
                ('lease_until', models.DateTimeField(blank=True, help_text='When its worker is taken for dead.', null=True, verbose_name='lease')),
                ('reason', models.TextField(blank=True, help_text='Why it failed or needs review.', verbose_name='reason')),
                ('notice', models.TextField(blank=True, help_text='Which parts of the file could not be read.', verbose_name='notice')),
                ('title', models.CharField(blank=True, help_text='The title found in the file.', max_length=200, verbose_name='title')),
                ('text', models.TextField(blank=True, help_text='Markdown, with secrets redacted.', verbose_name='text')),
                ('author', models.ForeignKey(blank=True, help_text='Who uploaded or wrote it. Empty for a command.', null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='author')),
                ('document', models.ForeignKey(db_index=False, help_text='The document that this is a version of.', on_delete=django.db.models.deletion.CASCADE, related_name='versions', to='knowledge.document', verbose_name='document')),
                ('line', models.ForeignKey(help_text="The line that this belongs to. It can't be changed later.", on_delete=django.db.models.deletion.CASCADE, related_name='+', to='productlines.productline', verbose_name='product line')),
                ('twin', models.ForeignKey(blank=True, help_text='A document of the line that was nearly the same when this arrived.', null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='knowledge.document', verbose_name='duplicate of')),
            ],
            options={
                'verbose_name': 'version',
                'verbose_name_plural': 'versions',
            },
        ),
        migrations.CreateModel(
            name='Mark',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('value', models.BigIntegerField(help_text="The phrase's hash.", verbose_name='hash')),
                ('words', models.PositiveIntegerField(help_text='The length of the text.', verbose_name='words')),
                ('line', models.ForeignKey(help_text="The line that this belongs to. It can't be changed later.", on_delete=django.db.models.deletion.CASCADE, related_name='+', to='productlines.productline', verbose_name='product line')),
                ('version', models.ForeignKey(help_text='The text that holds the phrase.', on_delete=django.db.models.deletion.CASCADE, related_name='+', to='knowledge.version', verbose_name='version')),
            ],
            options={
                'verbose_name': 'mark',
                'verbose_name_plural': 'marks',
            },
        ),
        migrations.AddField(
            model_name='document',
            name='latest',
            field=models.ForeignKey(editable=False, help_text='The version that the status describes.', null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='knowledge.version', verbose_name='latest version'),
        ),
        migrations.AddField(
            model_name='document',
            name='live',
            field=models.ForeignKey(editable=False, help_text='What readers and agents get.', null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='knowledge.version', verbose_name='published version'),
        ),
        migrations.AddField(
            model_name='document',
            name='pending',
            field=models.ForeignKey(editable=False, help_text='Embedded, and waiting for the index.', null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='knowledge.version', verbose_name='pending version'),
        ),
        migrations.CreateModel(
            name='Chunk',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.BigIntegerField(help_text='A hash of the document and the text: an unchanged chunk keeps its key.', verbose_name='key')),
                ('position', models.PositiveIntegerField(help_text='Its place in the version, from 0.', verbose_name='position')),
                ('model', models.TextField(blank=True, help_text='The model that embedded it, if one has.', verbose_name='model')),
                ('heading', models.TextField(blank=True, help_text='The headings above it.', verbose_name='heading')),
                ('text', models.TextField(help_text='Its Markdown.', verbose_name='text')),
                ('terms', models.BinaryField(help_text='Hashed search terms, with their counts.', verbose_name='terms')),
                ('vector', models.BinaryField(help_text="Empty when the model can't read the text.", verbose_name='vector')),
                ('version', models.ForeignKey(help_text='The version that this was cut from.', on_delete=django.db.models.deletion.CASCADE, related_name='chunks', to='knowledge.version', verbose_name='version')),
            ],
            options={
                'verbose_name': 'chunk',
                'verbose_name_plural': 'chunks',
            },
        ),
        migrations.CreateModel(
            name='Vocabulary',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('revision', models.BigIntegerField(help_text='A new random number after each change.', verbose_name='revision')),
                ('documents', models.IntegerField(default=0, help_text='How many are in the index.', verbose_name='documents')),
                ('chunks', models.IntegerField(default=0, help_text='How many are in the index.', verbose_name='chunks')),
                ('foreign_chunks', models.IntegerField(default=0, help_text='Chinese, for example.', verbose_name='chunks not in Latin script')),
                ('terms', models.BinaryField(help_text='Hashed search terms, with their counts.', verbose_name='terms')),
                ('line', models.ForeignKey(help_text="The line that this belongs to. It can't be changed later.", on_delete=django.db.models.deletion.CASCADE, related_name='+', to='productlines.productline', verbose_name='product line')),
            ],
            options={
                'verbose_name': 'vocabulary',
                'verbose_name_plural': 'vocabularies',
            },
        ),
        migrations.CreateModel(
            name='Flag',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('note', models.TextField(help_text='What is wrong or out of date.', verbose_name='note')),
                ('created_at', models.DateTimeField(auto_now=True, help_text='When it was flagged.', verbose_name='flagged')),
                ('document', models.ForeignKey(help_text='The document that the reader doubts.', on_delete=django.db.models.deletion.CASCADE, related_name='flags', to='knowledge.document', verbose_name='document')),
                ('user', models.ForeignKey(help_text='Who flagged it.', on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='reader')),
            ],
            options={
                'verbose_name': 'flag',
                'verbose_name_plural': 'flags',
                'ordering': ['pk'],
                'constraints': [models.UniqueConstraint(fields=('document', 'user'), name='one_flag_a_reader')],
            },
        ),
        migrations.CreateModel(
            name='Indexed',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('version_key', models.BigIntegerField(help_text='The id of the version in the index.', verbose_name='version')),
                ('state', models.CharField(choices=[('current', 'Current'), ('refilled', 'Has new vectors'), ('lost', 'Missing from the index')], db_index=True, default='current', help_text='Whether its points must be written again.', max_length=10, verbose_name='state')),
                ('model', models.TextField(blank=True, db_index=True, help_text='The model that embedded it, if one has.', verbose_name='model')),
                ('foreign', models.BooleanField(help_text='Chinese, for example.', verbose_name='not in Latin script')),
                ('points', models.BinaryField(help_text='The ids of its points in the index.', verbose_name='points')),
                ('terms', models.BinaryField(help_text='Hashed search terms, with their counts.', verbose_name='terms')),
                ('document', models.OneToOneField(db_constraint=False, help_text='The document, which may be gone by now.', on_delete=django.db.models.deletion.DO_NOTHING, related_name='indexed', to='knowledge.document', verbose_name='document')),
                ('line', models.ForeignKey(help_text="The line that this belongs to. It can't be changed later.", on_delete=django.db.models.deletion.CASCADE, related_name='+', to='productlines.productline', verbose_name='product line')),
            ],
            options={
                'verbose_name': 'index entry',
                'verbose_name_plural': 'index entries',
                'indexes': [models.Index(fields=['document', 'version_key'], name='knowledge_i_documen_2954cb_idx')],
            },
        ),
        migrations.AddConstraint(
            model_name='knowledgebase',
            constraint=models.UniqueConstraint(fields=('line', 'name'), name='base_name_once_a_line', violation_error_message='The line already has a knowledge base with this name.'),
        ),
        migrations.AddIndex(
            model_name='version',
            index=models.Index(fields=['state', 'line', 'id'], name='ingest_queue'),
        ),
        migrations.AddConstraint(
            model_name='version',
            constraint=models.UniqueConstraint(fields=('document', 'number'), name='number_once_a_document'),
        ),
        migrations.AddIndex(
            model_name='mark',
            index=models.Index(fields=['line', 'value'], name='knowledge_m_line_id_eb3787_idx'),
        ),
        migrations.AddIndex(
            model_name='document',
            index=models.Index(fields=['line', 'status'], name='knowledge_d_line_id_6acb74_idx'),
        ),
        migrations.AddIndex(
            model_name='document',
            index=models.Index(fields=['line', 'review_by'], name='knowledge_d_line_id_e3a1c8_idx'),
        ),
        migrations.AddConstraint(
            model_name='document',
            constraint=models.UniqueConstraint(fields=('base', 'filename'), name='filename_once_a_base'),
        ),
        migrations.AddConstraint(
            model_name='chunk',
            constraint=models.UniqueConstraint(fields=('key', 'version'), name='chunk_once_per_version'),
        ),
        migrations.AddConstraint(
            model_name='vocabulary',
            constraint=models.UniqueConstraint(fields=('line',), name='one_vocabulary_per_line'),
        ),
    ]
