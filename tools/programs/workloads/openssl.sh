# shellcheck shell=sh
# Makes keys and verifies a chain of certificates
under openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=root -keyout root.key -out root.pem
under openssl req -newkey ed25519 -nodes -subj /CN=leaf -keyout leaf.key -out leaf.csr
under openssl x509 -req -in leaf.csr -CA root.pem -CAkey root.key -out leaf.pem
# shellcheck disable=SC2046
under openssl verify -CAfile root.pem $(yes leaf.pem | head -n 300)
