"""OpenAI's routes. Each makes an `Order` of its request, and gives the `Piece`s that `generate` yields its shape."""
