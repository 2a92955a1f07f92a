"""The parts of the torch backend. Only `pretrained` can be imported without torch."""
