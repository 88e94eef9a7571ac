SELECT SUM((
    s.net_amount + s.tax_amount
    - (SELECT COALESCE(SUM(r.net_amount + r.tax_amount), 0)
       FROM refunds r
       WHERE r.sale_id = s.sale_id AND r.recorded_on <= DATE '2026-04-15')
  ) * f.rate) AS revenue
FROM sales s
JOIN fx_rates f ON f.currency = s.currency AND f.rate_on = s.sold_on
WHERE s.status IN ('completed', 'shipped')
  AND year(s.sold_on) = 2026 AND month(s.sold_on) = 3
  AND s.recorded_on <= DATE '2026-04-15';
