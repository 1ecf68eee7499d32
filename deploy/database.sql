-- Run once, by PostgreSQL's superuser. ChartReview owns one database and has no other privileges.
\getenv password DATABASE_PASSWORD
CREATE ROLE chartreview LOGIN PASSWORD :'password';
CREATE DATABASE chartreview OWNER chartreview;
