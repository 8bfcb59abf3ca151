"""Tables, stored sets and manifests, and the folders that hold them."""
