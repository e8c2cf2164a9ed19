"""Creates Shared as the first line, which gives it the id that the code relies on."""

from django.db import migrations


def create_shared(apps, schema_editor):
    apps.get_model("productlines", "ProductLine").objects.create(slug="shared", name="Shared")


class Migration(migrations.Migration):
    dependencies = [("productlines", "0001_initial")]
    operations = [migrations.RunPython(create_shared, migrations.RunPython.noop)]
