WITH march AS (
  SELECT *
  FROM sales
  WHERE status IN ('completed', 'shipped')
    AND sold_on BETWEEN DATE '2026-03-01' AND DATE '2026-03-31'
    AND recorded_on <= DATE '2026-04-15'
), lines AS (
  SELECT currency, sold_on AS rate_on, net_amount AS amount FROM march
  UNION ALL
  SELECT m.currency, r.posted_on, -r.net_amount
  FROM refunds r
  JOIN march m ON m.sale_id = r.sale_id
  WHERE r.recorded_on <= DATE '2026-04-15'
)
SELECT SUM(l.amount * f.rate) AS revenue
FROM lines l
JOIN fx_rates f ON f.currency = l.currency AND f.rate_on = l.rate_on;
