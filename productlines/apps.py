"""Registers the isolation checks."""

from django.apps import AppConfig
from django.core import checks
from django.utils.translation import gettext_lazy as _


class ProductLinesConfig(AppConfig):
    name = "productlines"
    verbose_name = _("Product lines")

    def ready(self) -> None:
        from productlines.checks import check_admins, check_api_views, check_models

        for check in (check_models, check_admins, check_api_views):
            checks.register(check, "isolation")
