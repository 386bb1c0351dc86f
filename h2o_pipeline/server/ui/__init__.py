"""The Gradio page.

The browser holds no state that is trusted. An event changes its tab's `Visit` through its `UserSession`, and `Screen`
sends back the views that have changed. The views are in `panels/`, and their HTML in `assets/templates/`.
"""
