"""The web app: a chat page, and an endpoint in OpenAI's format."""
