"""The collection and updates of SB3's algorithms, on the engine. Each class overrides methods of an SB3 model."""
