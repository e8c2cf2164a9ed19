"""How REST lists are paged."""

from rest_framework.pagination import PageNumberPagination


class Paging(PageNumberPagination):
    page_size_query_param = "page_size"
    max_page_size = 200
