"""The web application. Its two pages are static files, which ask for everything else with their token."""
