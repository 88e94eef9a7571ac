WITH movements AS (
  SELECT sale_id, sold_on AS counted_on, recorded_on, net_amount AS amount FROM sales
  UNION ALL
  SELECT sale_id, posted_on, recorded_on, -net_amount FROM refunds
)
SELECT SUM(m.amount * f.rate) AS revenue
FROM movements m
JOIN sales s ON s.sale_id = m.sale_id
JOIN fx_rates f ON f.currency = s.currency AND f.rate_on = s.sold_on
WHERE s.status <> 'cancelled'
  AND m.counted_on >= DATE '2026-03-01' AND m.counted_on < DATE '2026-04-01'
  AND m.recorded_on <= DATE '2026-04-15';
