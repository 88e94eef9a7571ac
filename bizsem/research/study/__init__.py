"""Revision families, and preregistered studies on them. Reporting and auditing work without the solver."""
