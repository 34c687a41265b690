"""Interactive pages: single HTML files that need no network, and that Jupyter can show."""

from allocator.web.page import in_notebook, plan_page

__all__ = ["in_notebook", "plan_page"]
