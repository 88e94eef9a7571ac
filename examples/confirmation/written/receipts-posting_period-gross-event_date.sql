SELECT COALESCE(SUM(converted), 0) AS revenue
FROM (
  SELECT p.amount * f.rate AS converted
  FROM payments p
  JOIN sales s ON s.sale_id = p.sale_id
  JOIN fx_rates f ON f.currency = s.currency AND f.rate_on = p.paid_on
  WHERE s.status IN ('completed', 'shipped')
    AND p.paid_on >= DATE '2026-03-01' AND p.paid_on < DATE '2026-04-01'
    AND p.recorded_on <= DATE '2026-04-15'
  UNION ALL
  SELECT -(r.net_amount + r.tax_amount) * f.rate
  FROM refunds r
  JOIN sales s ON s.sale_id = r.sale_id
  JOIN fx_rates f ON f.currency = s.currency AND f.rate_on = r.posted_on
  WHERE s.status IN ('completed', 'shipped')
    AND r.posted_on >= DATE '2026-03-01' AND r.posted_on < DATE '2026-04-01'
    AND r.recorded_on <= DATE '2026-04-15'
) AS cash;
