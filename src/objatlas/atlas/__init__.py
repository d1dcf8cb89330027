"""The web atlas: its answers, its server, its page and its static form."""
