# The default recipe changes nothing: its values are the defaults in
# cmi_utils/competition/parameters.py. `cmi init` writes them out in full.
