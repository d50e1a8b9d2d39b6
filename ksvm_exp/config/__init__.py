"""From words and YAML files to plain data, and from that to the objects that it names."""
