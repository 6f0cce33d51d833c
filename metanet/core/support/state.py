"""How the framework's own objects say what a checkpoint holds of them."""


class SavedState:
    """Names the attributes to save, as in `saved = SavedState("spent", "moves")`. A subclass's add to its base's.

    Resuming sets them on a freshly started object. So an attribute can be added with no migration: older files leave
    it as it started. To rename one, keep its name in the file: `SavedState(spent="new_name")`.
    """

    def __init__(self, *attributes: str, **renamed: str) -> None:
        self.attributes = {name: name for name in attributes} | renamed


def declared_state(kind: type) -> dict[str, str] | None:
    """Each name in the file, mapped to its attribute. None for a class that declares nothing."""
    declarations = [vars(base).get("saved") for base in reversed(kind.__mro__)]
    declared = [each.attributes for each in declarations if isinstance(each, SavedState)]
    if not declared:
        return None
    return {name: attribute for attributes in declared for name, attribute in attributes.items()}
