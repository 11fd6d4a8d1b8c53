"""Identification: a query is planned on masks, and its formula and its proof are both read from the plan."""
