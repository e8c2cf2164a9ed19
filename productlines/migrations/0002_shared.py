"""Creates Shared as the first line, which gives it the id that the code relies on."""

from django.conf import settings
from django.db import migrations


def create_shared(apps, schema_editor):
    name = "共享" if settings.VIBE_LANGUAGE == "zh-hans" else "Shared"
    apps.get_model("productlines", "ProductLine").objects.create(slug="shared", name=name)


class Migration(migrations.Migration):
    dependencies = [("productlines", "0001_initial")]
    operations = [migrations.RunPython(create_shared, migrations.RunPython.noop)]
