"""Makes the owners' site the default admin site."""

from django.contrib.admin import apps


class AdminConfig(apps.AdminConfig):
    default_site = "productlines.site.OwnersSite"
