WITH events AS (
  SELECT s.currency, s.status, s.sold_on AS event_on, s.recorded_on, s.net_amount + s.tax_amount AS amount
  FROM sales s
  UNION ALL
  SELECT s.currency, s.status, r.posted_on, r.recorded_on, -(r.net_amount + r.tax_amount)
  FROM refunds r
  JOIN sales s ON s.sale_id = r.sale_id
)
SELECT COALESCE(SUM(e.amount * f.rate), 0) AS revenue
FROM events e
JOIN fx_rates f ON f.currency = e.currency AND f.rate_on = e.event_on
WHERE e.status IN ('completed', 'shipped')
  AND date_trunc('month', e.event_on) = DATE '2026-03-01'
  AND e.recorded_on <= DATE '2026-04-15';
