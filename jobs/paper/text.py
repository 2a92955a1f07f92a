"""Makes any text safe to put on one line of a file or a terminal."""


def one_line(text: str) -> str:
    """White space becomes one space. A character that nobody could see is spelled out, such as `\\x1b`."""
    characters = []
    for character in " ".join(text.split()):
        characters.append(character if character.isprintable() else ascii(character).strip("'"))
    return "".join(characters)
