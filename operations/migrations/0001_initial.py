from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Job',
            fields=[
                ('name', models.CharField(help_text='The Celery task that this job runs.', max_length=200, primary_key=True, serialize=False, verbose_name='name')),
                ('last_run', models.DateTimeField(help_text='When a worker last took the job on.', null=True, verbose_name='last run')),
            ],
            options={
                'verbose_name': 'scheduled job',
                'verbose_name_plural': 'scheduled jobs',
            },
        ),
    ]
