SELECT SUM(net + tax) FROM sales WHERE state = 'paid' AND sold_on >= :period_start AND sold_on <= :period_end
