"""Where legal ledgers come from: the solver builds them to order, or they are drawn by chance."""
