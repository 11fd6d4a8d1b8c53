"""Results as JSON, and graphs, formulas and proofs back from it.

Out: `writer` lists the keys of each kind of result, and takes the stored forms of trees and proofs from `parts`.
In: `reader` decodes a document, `shapes` checks its types, `trees` rebuilds its parts, and `replay` gives the kernel's
verdict on a proof that was read.
"""
