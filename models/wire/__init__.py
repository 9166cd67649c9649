"""The chat model for OpenAI-style endpoints: requests, retries and the repair of replies."""
