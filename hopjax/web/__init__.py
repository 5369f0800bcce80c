"""The web page: its Python builds one file from the HTML, CSS and JavaScript beside it."""
