from .paths import files_in as files_in
