"""The chat model for OpenAI-style endpoints: `ChatOpenAI`, with quirks and clear errors."""
