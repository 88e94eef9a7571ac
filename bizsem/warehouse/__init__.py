"""Users' own things: data, dbt projects, DDL and project files."""
