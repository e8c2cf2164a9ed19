import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import productlines.models
import simple_history.models
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('auth', '0012_alter_user_first_name_max_length'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='HistoricalProductLine',
            fields=[
                ('id', models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name='ID')),
                ('version', models.PositiveIntegerField(default=1, editable=False, verbose_name='version')),
                ('updated_at', models.DateTimeField(blank=True, editable=False, verbose_name='updated')),
                ('name', models.CharField(help_text='What people call this line.', max_length=100, verbose_name='name')),
                ('language', models.CharField(choices=[('en', 'English'), ('zh-hans', '简体中文')], default=productlines.models.default_language, help_text="The language of the line's prompts.", max_length=10, verbose_name='language')),
                ('background', models.TextField(blank=True, help_text='What the product does, and for whom. Markdown; goes into every prompt.', max_length=20000, verbose_name='background')),
                ('stack', models.TextField(blank=True, help_text='Languages, frameworks and versions, and how to build and test.', max_length=20000, verbose_name='stack')),
                ('conventions', models.TextField(blank=True, help_text='Where things live, and how they are named.', max_length=20000, verbose_name='directory conventions')),
                ('pitfalls', models.TextField(blank=True, help_text='What newcomers and agents get wrong, and what to do instead.', max_length=20000, verbose_name='pitfalls')),
                ('anchors_per_base', models.PositiveIntegerField(default=4, help_text='The most passages from one knowledge base.', validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(20)], verbose_name='anchors per base')),
                ('anchors_total', models.PositiveIntegerField(default=12, help_text='The most passages in one prompt.', validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(50)], verbose_name='anchors in all')),
                ('prompt_tokens', models.PositiveIntegerField(default=10000, help_text='In tokens, roughly. Anchors are dropped to fit, gates never.', validators=[django.core.validators.MinValueValidator(1000), django.core.validators.MaxValueValidator(100000)], verbose_name='prompt size')),
                ('relevance_floor', models.FloatField(blank=True, help_text="A task whose best passage scores lower gets no anchors. Empty: the model's calibrated default.", null=True, validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(10)], verbose_name='relevance floor')),
                ('rules_per_prompt', models.PositiveIntegerField(default=3, help_text='The most rules in one prompt, up to 5.', validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(5)], verbose_name='rules per prompt')),
                ('mark_rules_in_code', models.BooleanField(default=False, help_text='Ask agents to name each applied rule in a code comment.', verbose_name='mark rules in code')),
                ('holdback_percent', models.PositiveIntegerField(default=0, help_text='Percent of runs composed without a rule that matched, to measure its effect.', validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(50)], verbose_name='held-back share')),
                ('attempt_days', models.PositiveIntegerField(default=90, help_text="A rule's source attempts are kept anyway.", validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(3650)], verbose_name='days to keep attempts')),
                ('stalled_hours', models.PositiveIntegerField(default=4, help_text='A run that is idle this long shows as stalled.', validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(720)], verbose_name='hours until stalled')),
                ('history_id', models.AutoField(primary_key=True, serialize=False)),
                ('history_date', models.DateTimeField(db_index=True)),
                ('history_change_reason', models.TextField(null=True)),
                ('history_type', models.CharField(choices=[('+', 'Created'), ('~', 'Changed'), ('-', 'Deleted')], max_length=1)),
                ('history_user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'verbose_name': 'historical product line',
                'verbose_name_plural': 'historical product lines',
                'ordering': ('-history_date', '-history_id'),
                'get_latest_by': ('history_date', 'history_id'),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name='ProductLine',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('version', models.PositiveIntegerField(default=1, editable=False, verbose_name='version')),
                ('updated_at', models.DateTimeField(auto_now=True, verbose_name='updated')),
                ('slug', models.SlugField(help_text="The line's name in addresses and commands, such as orders. It can't be changed later.", unique=True, validators=[django.core.validators.RegexValidator('^[a-z0-9][a-z0-9_-]*\\Z', 'Use lower-case letters, digits, - and _.')], verbose_name='slug')),
                ('name', models.CharField(help_text='What people call this line.', max_length=100, verbose_name='name')),
                ('language', models.CharField(choices=[('en', 'English'), ('zh-hans', '简体中文')], default=productlines.models.default_language, help_text="The language of the line's prompts.", max_length=10, verbose_name='language')),
                ('background', models.TextField(blank=True, help_text='What the product does, and for whom. Markdown; goes into every prompt.', max_length=20000, verbose_name='background')),
                ('stack', models.TextField(blank=True, help_text='Languages, frameworks and versions, and how to build and test.', max_length=20000, verbose_name='stack')),
                ('conventions', models.TextField(blank=True, help_text='Where things live, and how they are named.', max_length=20000, verbose_name='directory conventions')),
                ('pitfalls', models.TextField(blank=True, help_text='What newcomers and agents get wrong, and what to do instead.', max_length=20000, verbose_name='pitfalls')),
                ('anchors_per_base', models.PositiveIntegerField(default=4, help_text='The most passages from one knowledge base.', validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(20)], verbose_name='anchors per base')),
                ('anchors_total', models.PositiveIntegerField(default=12, help_text='The most passages in one prompt.', validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(50)], verbose_name='anchors in all')),
                ('prompt_tokens', models.PositiveIntegerField(default=10000, help_text='In tokens, roughly. Anchors are dropped to fit, gates never.', validators=[django.core.validators.MinValueValidator(1000), django.core.validators.MaxValueValidator(100000)], verbose_name='prompt size')),
                ('relevance_floor', models.FloatField(blank=True, help_text="A task whose best passage scores lower gets no anchors. Empty: the model's calibrated default.", null=True, validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(10)], verbose_name='relevance floor')),
                ('rules_per_prompt', models.PositiveIntegerField(default=3, help_text='The most rules in one prompt, up to 5.', validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(5)], verbose_name='rules per prompt')),
                ('mark_rules_in_code', models.BooleanField(default=False, help_text='Ask agents to name each applied rule in a code comment.', verbose_name='mark rules in code')),
                ('holdback_percent', models.PositiveIntegerField(default=0, help_text='Percent of runs composed without a rule that matched, to measure its effect.', validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(50)], verbose_name='held-back share')),
                ('attempt_days', models.PositiveIntegerField(default=90, help_text="A rule's source attempts are kept anyway.", validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(3650)], verbose_name='days to keep attempts')),
                ('stalled_hours', models.PositiveIntegerField(default=4, help_text='A run that is idle this long shows as stalled.', validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(720)], verbose_name='hours until stalled')),
            ],
            options={
                'verbose_name': 'product line',
                'verbose_name_plural': 'product lines',
                'ordering': ['name'],
                'permissions': [('viewer', 'viewer'), ('member', 'member'), ('owner', 'owner')],
                'default_permissions': (),
                'constraints': [models.CheckConstraint(condition=models.Q(models.Q(('id', 1), ('slug', 'shared')), models.Q(models.Q(('id', 1), _negated=True), models.Q(('slug', 'shared'), _negated=True)), _connector='OR'), name='shared_is_the_first_line')],
            },
        ),
        migrations.CreateModel(
            name='Invitation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('role', models.CharField(choices=[('viewer', 'Viewer'), ('member', 'Member'), ('owner', 'Owner')], default='member', help_text='A viewer reads. A member also runs agents and proposes. An owner also curates and approves.', max_length=6, verbose_name='role')),
                ('note', models.CharField(blank=True, help_text='A reminder for the owners.', max_length=100, verbose_name='for whom')),
                ('digest', models.CharField(editable=False, max_length=64, unique=True)),
                ('expires_at', models.DateTimeField(editable=False, verbose_name='expires')),
                ('used_at', models.DateTimeField(editable=False, null=True, verbose_name='used')),
                ('created_by', models.ForeignKey(editable=False, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='invited by')),
                ('user', models.ForeignKey(editable=False, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('line', models.ForeignKey(help_text="The line that this belongs to. It can't be changed later.", on_delete=django.db.models.deletion.CASCADE, related_name='+', to='productlines.productline', verbose_name='product line')),
            ],
            options={
                'verbose_name': 'invitation',
                'verbose_name_plural': 'invitations',
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='AuditEntry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='time')),
                ('actor', models.CharField(max_length=150, verbose_name='who')),
                ('via', models.CharField(max_length=10, verbose_name='through')),
                ('event', models.CharField(max_length=50, verbose_name='event')),
                ('target', models.CharField(max_length=300, verbose_name='target')),
                ('detail', models.TextField(blank=True, verbose_name='detail')),
                ('line', models.ForeignKey(help_text="The line that this belongs to. It can't be changed later.", on_delete=django.db.models.deletion.CASCADE, related_name='+', to='productlines.productline', verbose_name='product line')),
            ],
            options={
                'verbose_name': 'audit entry',
                'verbose_name_plural': 'audit trail',
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='Token',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('agent', 'Agent'), ('api', 'API'), ('ci', 'CI')], default='agent', help_text='Agent: the MCP tools. API: all that its user may do. CI: checks, gates, documents, evaluations.', max_length=5, verbose_name='kind')),
                ('name', models.CharField(blank=True, help_text='Where it is used, such as a laptop.', max_length=100, verbose_name='name')),
                ('digest', models.CharField(editable=False, max_length=64, unique=True)),
                ('hint', models.CharField(editable=False, max_length=12, verbose_name='starts with')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name='created')),
                ('expires_at', models.DateTimeField(editable=False, verbose_name='expires')),
                ('revoked_at', models.DateTimeField(editable=False, null=True, verbose_name='revoked')),
                ('first_used_at', models.DateTimeField(editable=False, null=True, verbose_name='first used')),
                ('last_used_at', models.DateTimeField(editable=False, null=True, verbose_name='last used')),
                ('line', models.ForeignKey(help_text="The line that this belongs to. It can't be changed later.", on_delete=django.db.models.deletion.CASCADE, related_name='+', to='productlines.productline', verbose_name='product line')),
                ('user', models.ForeignKey(help_text='The member that it acts as.', on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='user')),
            ],
            options={
                'verbose_name': 'token',
                'verbose_name_plural': 'tokens',
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='Membership',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('permission', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='auth.permission')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL)),
                ('content_object', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='memberships', to='productlines.productline', verbose_name='product line')),
            ],
            options={
                'verbose_name': 'member',
                'verbose_name_plural': 'members',
                'constraints': [models.UniqueConstraint(fields=('user', 'content_object'), name='one_role_per_line')],
            },
        ),
        migrations.CreateModel(
            name='Stamp',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('topic', models.CharField(max_length=30)),
                ('value', models.BigIntegerField()),
                ('line', models.ForeignKey(help_text="The line that this belongs to. It can't be changed later.", on_delete=django.db.models.deletion.CASCADE, related_name='+', to='productlines.productline', verbose_name='product line')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('line', 'topic'), name='one_stamp_per_topic')],
            },
        ),
    ]
