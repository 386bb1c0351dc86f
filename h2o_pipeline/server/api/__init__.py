"""The doors for programs: OpenAI's routes and our own, behind the page's guard, and MCP. It never imports Gradio.

A router's handler finds its person with `Caller`, and the rest with `Server`. Whatever uses the model is a job that
gets an `ApiRunner`, and is answered by `Unstreamed` or `Streamed`.
"""
