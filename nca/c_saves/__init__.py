"""The saves of the C export, which Python opens too. `nca.export.c.save` writes them."""
