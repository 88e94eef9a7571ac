WITH refunded AS (
  SELECT r.sale_id, SUM((r.net_amount + r.tax_amount) * f.rate) AS converted
  FROM refunds r
  JOIN sales s ON s.sale_id = r.sale_id
  JOIN fx_rates f ON f.currency = s.currency AND f.rate_on = r.posted_on
  WHERE r.recorded_on <= DATE '2026-04-15'
  GROUP BY r.sale_id
)
SELECT SUM((s.net_amount + s.tax_amount) * f.rate - COALESCE(r.converted, 0)) AS revenue
FROM sales s
JOIN fx_rates f ON f.currency = s.currency AND f.rate_on = s.sold_on
LEFT JOIN refunded r ON r.sale_id = s.sale_id
WHERE s.status IN ('completed', 'shipped')
  AND s.sold_on >= DATE '2026-03-01' AND s.sold_on < DATE '2026-04-01'
  AND s.recorded_on <= DATE '2026-04-15';
