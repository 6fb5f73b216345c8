# shellcheck shell=sh
# Two workers proxy and compress for 20 connections
records 3000 >page.html
chmod -R a+rX .
cat >nginx.conf <<END
daemon off; worker_processes 2; pid pid; error_log stderr;
events {}
http {
    access_log off; gzip on; gzip_proxied any;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {
        listen 127.0.0.1:$PORT; root .;
        location /proxy/ { proxy_pass http://127.0.0.1:$PORT/; }
    }
}
END
serve nginx -p "$PWD" -c nginx.conf -e stderr
wrk -t1 -c20 -d2s --timeout 60s -H 'Accept-Encoding: gzip' "http://127.0.0.1:$PORT/proxy/page.html" >load
if grep -E 'Non-2xx|Socket errors' load; then exit 1; fi
curl -sf --noproxy '*' --compressed "http://127.0.0.1:$PORT/proxy/page.html"
