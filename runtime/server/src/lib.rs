//! Serves a model over OpenAI's HTTP API. See `docs/server.md`.
