"""From a query to passages: keywords and vectors, fused and then reranked."""
