WITH refunded AS (
  SELECT sale_id, SUM(net_amount) AS amount
  FROM refunds
  WHERE recorded_on <= DATE '2026-04-15'
  GROUP BY sale_id
)
SELECT SUM((s.net_amount - COALESCE(r.amount, 0)) * f.rate) AS revenue
FROM sales s
LEFT JOIN refunded r ON r.sale_id = s.sale_id
JOIN fx_rates f ON f.currency = s.currency AND f.rate_on = s.sold_on
WHERE s.status IN ('completed', 'shipped')
  AND s.sold_on >= DATE '2026-03-01' AND s.sold_on < DATE '2026-04-01'
  AND s.recorded_on <= DATE '2026-04-15';
