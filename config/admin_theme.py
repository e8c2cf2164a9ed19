"""How the admin looks: the portal's colours and logo, and the way back to it."""

from django.templatetags.static import static
from django.urls import reverse_lazy

WEIGHTS = ("50", "100", "200", "300", "400", "500", "600", "700", "800", "900", "950")
SLATE = "#f8fafc #f1f5f9 #e2e8f0 #cbd5e1 #94a3b8 #5b6b82 #475569 #334155 #1e293b #111a2e #0b1120"
# Unfold writes links in 500 on dark and in 600 on light, so 500 is lighter than in an even scale.
INDIGO = "#eef2ff #e0e7ff #c7d2fe #b4c0fd #a5b4fc #8f99f9 #4f46e5 #4338ca #3730a3 #312e81 #1e1b4b"


def logo(request: object) -> str:
    return static("portal/logo.svg")


UNFOLD = {
    "SITE_TITLE": "Vibe Factory",
    "SITE_HEADER": "Vibe Factory",
    "SITE_URL": reverse_lazy("portal:home"),
    "SITE_ICON": logo,
    "SITE_FAVICONS": [{"rel": "icon", "type": "image/svg+xml", "href": logo}],
    "SHOW_LANGUAGES": True,
    "SIDEBAR": {"navigation": "portal.admin_home.sidebar"},
    "DASHBOARD_CALLBACK": "portal.admin_home.dashboard",
    "STYLES": [lambda request: static("portal/admin.css")],
    "SCRIPTS": [lambda request: static("portal/admin.js")],
    "BORDER_RADIUS": "8px",
    "COLORS": {
        "base": dict(zip(WEIGHTS, SLATE.split(), strict=True)),
        "primary": dict(zip(WEIGHTS, INDIGO.split(), strict=True)),
    },
}
