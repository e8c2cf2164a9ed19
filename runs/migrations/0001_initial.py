import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('knowledge', '0001_initial'),
        ('productlines', '0002_shared'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Run',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('public_id', models.CharField(max_length=12, unique=True, verbose_name='run')),
                ('workspace', models.CharField(blank=True, max_length=300, verbose_name='workspace')),
                ('summary', models.CharField(max_length=200, verbose_name='task')),
                ('task_digest', models.CharField(max_length=32)),
                ('intent', models.CharField(max_length=100, verbose_name='intent')),
                ('intent_source', models.CharField(max_length=10)),
                ('pipeline_name', models.TextField(verbose_name='pipeline')),
                ('language', models.CharField(choices=[('en', 'English'), ('zh-hans', '简体中文')], max_length=10)),
                ('knowledge', models.CharField(max_length=15)),
                ('anchor_count', models.PositiveSmallIntegerField()),
                ('status', models.CharField(choices=[('active', 'Active'), ('completed', 'Completed'), ('abandoned', 'Abandoned')], default='active', max_length=10, verbose_name='status')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='started')),
                ('active_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='last activity')),
                ('finished_at', models.DateTimeField(null=True, verbose_name='finished')),
                ('stage_count', models.PositiveSmallIntegerField()),
                ('stage_position', models.PositiveSmallIntegerField(default=1)),
                ('stage_key', models.CharField(max_length=100)),
                ('stage_name', models.TextField(verbose_name='stage')),
                ('stage_status', models.CharField(choices=[('pending', 'Pending'), ('active', 'Active'), ('blocked', 'Blocked'), ('waiting', 'Waiting'), ('done', 'Done'), ('skipped', 'Skipped')], default='pending', max_length=10)),
                ('stage_since', models.DateTimeField(default=django.utils.timezone.now)),
                ('line', models.ForeignKey(help_text="The line that this belongs to. It can't be changed later.", on_delete=django.db.models.deletion.CASCADE, related_name='+', to='productlines.productline', verbose_name='product line')),
                ('user', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='user')),
            ],
            options={
                'verbose_name': 'run',
                'verbose_name_plural': 'runs',
            },
        ),
        migrations.CreateModel(
            name='Frozen',
            fields=[
                ('run', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='frozen', serialize=False, to='runs.run')),
                ('rules', models.JSONField(default=list)),
                ('intent_evidence', models.TextField(blank=True)),
                ('task', models.TextField()),
                ('background', models.TextField(blank=True)),
                ('before_anchors', models.TextField()),
                ('after_anchors', models.TextField()),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='RunAnchor',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('position', models.PositiveSmallIntegerField()),
                ('score', models.FloatField()),
                ('filename', models.TextField()),
                ('heading', models.TextField(blank=True)),
                ('block', models.TextField()),
                ('document', models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='knowledge.document')),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='anchors', to='runs.run')),
            ],
            options={
                'ordering': ['position'],
            },
        ),
        migrations.CreateModel(
            name='RunEvent',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('kind', models.CharField(choices=[('started', 'Started'), ('blocked', 'Blocked'), ('reported', 'Reported done'), ('approved', 'Approved'), ('rejected', 'Rejected'), ('check_passed', 'Check passed'), ('check_failed', 'Check failed'), ('skipped', 'Skipped'), ('sent_back', 'Sent back'), ('taken_over', 'Taken over'), ('abandoned', 'Abandoned'), ('superseded', 'Composed again')], max_length=15)),
                ('stage_key', models.CharField(blank=True, max_length=100)),
                ('actor', models.CharField(max_length=150)),
                ('detail', models.TextField(blank=True)),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='events', to='runs.run')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='RunStage',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('position', models.PositiveSmallIntegerField()),
                ('key', models.CharField(max_length=100)),
                ('status', models.CharField(choices=[('pending', 'Pending'), ('active', 'Active'), ('blocked', 'Blocked'), ('waiting', 'Waiting'), ('done', 'Done'), ('skipped', 'Skipped')], default='pending', max_length=10)),
                ('attempt', models.PositiveIntegerField(default=1)),
                ('started_at', models.DateTimeField(null=True)),
                ('finished_at', models.DateTimeField(null=True)),
                ('commit', models.CharField(blank=True, max_length=64)),
                ('announce_tries', models.PositiveSmallIntegerField(default=0)),
                ('note', models.TextField(blank=True)),
                ('gate_kind', models.CharField(choices=[('reported', 'Reported by the agent'), ('check', 'Checked by CI'), ('approval', 'Approved by an owner')], max_length=10)),
                ('changes_code', models.BooleanField()),
                ('name', models.TextField()),
                ('instructions', models.TextField()),
                ('deliverable', models.TextField()),
                ('gate', models.TextField()),
                ('run', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='stages', to='runs.run')),
            ],
            options={
                'verbose_name': 'stage',
                'ordering': ['position'],
            },
        ),
        migrations.CreateModel(
            name='Artifact',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('attempt', models.PositiveIntegerField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('text', models.TextField()),
                ('stage', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='artifacts', to='runs.runstage')),
            ],
            options={
                'ordering': ['attempt'],
            },
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['line', 'created_at'], name='runs_run_line_id_c80476_idx'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['line', 'status', 'active_at', 'stage_status'], name='runs_run_line_id_bb1b30_idx'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['line', 'intent', 'created_at'], name='runs_run_line_id_388343_idx'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['user', 'status', 'task_digest'], name='runs_run_user_id_f20498_idx'),
        ),
        migrations.AddIndex(
            model_name='runevent',
            index=models.Index(fields=['kind', 'at', 'run'], name='runs_runeve_kind_ae067d_idx'),
        ),
        migrations.AddIndex(
            model_name='runstage',
            index=models.Index(condition=models.Q(('announce_tries__gt', 0)), fields=['announce_tries'], name='unannounced'),
        ),
        migrations.AddConstraint(
            model_name='runstage',
            constraint=models.UniqueConstraint(fields=('run', 'position'), name='one_stage_per_place_in_a_run'),
        ),
        migrations.AddConstraint(
            model_name='runstage',
            constraint=models.UniqueConstraint(condition=models.Q(('status__in', ('active', 'blocked', 'waiting'))), fields=('run',), name='one_open_stage_per_run'),
        ),
        migrations.AddConstraint(
            model_name='artifact',
            constraint=models.UniqueConstraint(fields=('stage', 'attempt'), name='one_artifact_per_attempt'),
        ),
    ]
