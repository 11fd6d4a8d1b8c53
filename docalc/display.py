"""The notebook hook: the one place where a lower layer reaches up to `docalc.io`."""


class Displayable:
    """Shows in a notebook as a picture, mathematics or a table."""

    __slots__ = ()

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        from docalc.io.views.notebook import bundle

        return bundle(self)
