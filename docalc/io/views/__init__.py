"""Results as pictures and HTML.

A picture: `scene` says what to draw and how to mark it, `layout` where it goes, and `pictures` writes DOT or TikZ.
A page: `elements` has escaped markup and mathematics, `chains` sets out proofs, and `fragments` each kind of result.
`report` wraps a fragment as a whole page, and `notebook` hands it to Jupyter.
"""
