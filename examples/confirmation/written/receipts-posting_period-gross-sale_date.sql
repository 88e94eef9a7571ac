WITH cash AS (
  SELECT sale_id, paid_on AS moved_on, recorded_on, amount FROM payments
  UNION ALL
  SELECT sale_id, posted_on, recorded_on, -(net_amount + tax_amount) FROM refunds
)
SELECT SUM(c.amount * f.rate) AS revenue
FROM cash c
JOIN sales s ON s.sale_id = c.sale_id
JOIN fx_rates f ON f.currency = s.currency AND f.rate_on = s.sold_on
WHERE s.status IN ('completed', 'shipped')
  AND c.moved_on BETWEEN DATE '2026-03-01' AND DATE '2026-03-31'
  AND c.recorded_on <= DATE '2026-04-15';
