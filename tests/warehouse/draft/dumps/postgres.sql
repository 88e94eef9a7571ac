\restrict key
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA billing;
CREATE DOMAIN billing.cents AS bigint NOT NULL
	CONSTRAINT cents_check CHECK (((VALUE >= 0) AND (VALUE <= 1000000)));
CREATE TYPE public.plan AS ENUM (
    'free',
    'pro',
    'it''s "big"'
);
CREATE FUNCTION public.f() RETURNS void
    LANGUAGE plpgsql
    AS $$ begin create table inside (a int); end $$;
SET default_tablespace = '';
CREATE TABLE billing.credits (
    invoice_id bigint NOT NULL,
    n smallint NOT NULL,
    made date NOT NULL
)
PARTITION BY RANGE (made);
SET default_table_access_method = heap;
CREATE TABLE billing.credits_2026 (
    invoice_id bigint NOT NULL,
    n smallint NOT NULL,
    made date NOT NULL
);
CREATE TABLE billing.invoices (
    id bigint NOT NULL,
    customer_id integer NOT NULL,
    payer_id integer,
    status character varying(10) NOT NULL,
    issued_on date NOT NULL,
    due_on date,
    net numeric(12,2) NOT NULL,
    tax numeric NOT NULL,
    fee billing.cents,
    gross numeric(12,2) GENERATED ALWAYS AS ((net + tax)) STORED,
    CONSTRAINT due_after_issue CHECK ((due_on >= issued_on)),
    CONSTRAINT invoices_issued_on_check CHECK (((issued_on >= '2020-01-01'::date) AND (issued_on <= '2030-12-31'::date))),
    CONSTRAINT invoices_net_check CHECK (((net > (0)::numeric) AND (net <= '1000000'::numeric))),
    CONSTRAINT invoices_status_check CHECK (((status)::text = ANY ((ARRAY['open'::character varying, 'paid'::character varying, 'void'::character varying])::text[]))),
    CONSTRAINT invoices_tax_check CHECK ((tax >= ('-5'::integer)::numeric)),
    CONSTRAINT paid_is_due CHECK ((((status)::text <> ALL ((ARRAY['paid'::character varying, 'void'::character varying])::text[])) OR (due_on IS NOT NULL)))
);
ALTER TABLE billing.invoices ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME billing.invoices_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE billing.lines (
    invoice_id bigint NOT NULL,
    n smallint NOT NULL
);
CREATE TABLE public.customers (
    id integer NOT NULL,
    email character varying(80) NOT NULL,
    plan public.plan DEFAULT 'free'::public.plan NOT NULL,
    tags text[],
    "Signed Up" timestamp with time zone,
    referrer_id integer,
    CONSTRAINT customers_email_check CHECK (((email)::text ~~ '%@%'::text))
);
COMMENT ON TABLE public.customers IS 'They pay; (mostly';
CREATE SEQUENCE public.customers_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.customers_id_seq OWNED BY public.customers.id;
CREATE VIEW public.v AS
 SELECT 1 AS a;
ALTER TABLE ONLY billing.credits ATTACH PARTITION billing.credits_2026 FOR VALUES FROM ('2026-01-01') TO ('2027-01-01');
ALTER TABLE ONLY public.customers ALTER COLUMN id SET DEFAULT nextval('public.customers_id_seq'::regclass);
COPY billing.credits_2026 (invoice_id, n, made) FROM stdin;
\.
COPY billing.invoices (id, customer_id, payer_id, status, issued_on, due_on, net, tax, fee) FROM stdin;
\.
COPY billing.lines (invoice_id, n) FROM stdin;
\.
COPY public.customers (id, email, plan, tags, "Signed Up", referrer_id) FROM stdin;
1	o'brien@x (	free	\N	\N	\N
\.
SELECT pg_catalog.setval('billing.invoices_id_seq', 1, false);
SELECT pg_catalog.setval('public.customers_id_seq', 1, true);
ALTER TABLE ONLY billing.invoices
    ADD CONSTRAINT invoices_pkey PRIMARY KEY (id);
ALTER TABLE ONLY billing.lines
    ADD CONSTRAINT lines_pkey PRIMARY KEY (invoice_id, n);
ALTER TABLE ONLY public.customers
    ADD CONSTRAINT customers_email_key UNIQUE (email);
ALTER TABLE ONLY public.customers
    ADD CONSTRAINT customers_pkey PRIMARY KEY (id);
CREATE UNIQUE INDEX one_open ON billing.invoices USING btree (customer_id) WHERE ((status)::text = 'open'::text);
CREATE UNIQUE INDEX folded ON public.customers USING btree (lower((email)::text));
ALTER TABLE billing.credits
    ADD CONSTRAINT credits_invoice_id_n_fkey FOREIGN KEY (invoice_id, n) REFERENCES billing.lines(invoice_id, n);
ALTER TABLE ONLY billing.invoices
    ADD CONSTRAINT invoices_customer_id_fkey FOREIGN KEY (customer_id) REFERENCES public.customers(id) ON DELETE CASCADE;
ALTER TABLE ONLY billing.invoices
    ADD CONSTRAINT invoices_payer_id_fkey FOREIGN KEY (payer_id) REFERENCES public.customers(id);
ALTER TABLE ONLY billing.lines
    ADD CONSTRAINT lines_invoice_id_fkey FOREIGN KEY (invoice_id) REFERENCES billing.invoices(id);
ALTER TABLE ONLY public.customers
    ADD CONSTRAINT customers_referrer_id_fkey FOREIGN KEY (referrer_id) REFERENCES public.customers(id);
