SELECT SUM(net) FROM sales WHERE state <> 'void' AND sold_on >= :period_start AND sold_on < :period_end
