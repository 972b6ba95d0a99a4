"""What a page's transcripts need, in a module named after the page. A page that needs nothing has none.

`BEFORE` maps the start of a command or prompt to a function, which is given the `Reader` just before the
first step that starts so. `STATUS` maps the start of a command to its exit status, where that is not 0.
`keepd init` has been run, unless the page runs it itself.
"""
