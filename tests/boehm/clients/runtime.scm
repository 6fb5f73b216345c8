;; Guile's uses of the collector: threads, weak tables, guardians and continuations.
(use-modules (ice-9 threads) (ice-9 weak-vector) (srfi srfi-1) (rnrs bytevectors))

(define (report . items) (write items) (newline))
(define (settle) (gc) (gc) (gc))

(define (tree depth)
  (if (zero? depth) (exact->inexact 1/2) (vector (tree (- depth 1)) (tree (- depth 1)))))
(define (weigh node)
  (if (vector? node) (+ (weigh (vector-ref node 0)) (weigh (vector-ref node 1))) node))

;; Each thread interns symbols, which live in a weak set that all of them share.
(define (worker seed)
  (let ((table (make-hash-table)) (kept (tree 12)))
    (do ((i 0 (+ i 1))) ((= i 15000))
      (hashq-set! table (string->symbol (format #f "name-~a" (modulo (* i seed) 1009)))
                  (list i (expt 7 (modulo i 90)) (make-bytevector (modulo i 300) seed))))
    (list (weigh kept) (hash-fold (lambda (key value sum) (+ sum (cadr value))) 0 table))))
(report 'threads (map join-thread
                      (map (lambda (seed) (call-with-new-thread (lambda () (worker seed))))
                           '(3 5 7 11))))

(define keys (list-tabulate 500 (lambda (i) (list i))))
(define (weak-table-survivors table)
  (for-each (lambda (key) (hashq-set! table key key)) keys)
  (do ((i 0 (+ i 1))) ((= i 20000)) (hashq-set! table (list i) (list i)))
  (settle)
  (list (every (lambda (key) (eq? key (hashq-ref table key))) keys)
        (< (hash-fold (lambda (key value n) (+ n 1)) 0 table) 2000)))
(report 'weak-tables (map weak-table-survivors
                          (list (make-weak-key-hash-table) (make-weak-value-hash-table)
                                (make-doubly-weak-hash-table))))

(let ((slots (make-weak-vector 1000 #f)))
  (for-each (lambda (key) (weak-vector-set! slots (car key) key)) keys)
  (do ((i 500 (+ i 1))) ((= i 1000)) (weak-vector-set! slots i (list i)))
  (settle)
  (report 'weak-vector (<= 500 (count (lambda (i) (weak-vector-ref slots i)) (iota 1000)) 550)))

(let ((guardian (make-guardian)))
  (for-each guardian keys)
  (do ((i 0 (+ i 1))) ((= i 3000)) (guardian (vector i (number->string i))))
  (let drain ((returned 0) (rounds 0))
    (let ((item (guardian)))
      (cond ((and item (not (equal? (number->string (vector-ref item 0)) (vector-ref item 1))))
             (error "damaged" item))
            (item (drain (+ returned 1) rounds))
            ((and (< returned 2900) (< rounds 200)) (gc) (usleep 1000) (drain returned (+ rounds 1)))
            (else (report 'guardian (>= returned 2900)))))))

;; A generator whose state exists only in captured stacks.
(define (leaves node)
  (define return #f)
  (define (resume ignored)
    (let walk ((node node))
      (if (vector? node)
          (begin (walk (vector-ref node 0)) (walk (vector-ref node 1)))
          (call/cc (lambda (here) (set! resume here) (return node)))))
    (return #f))
  (lambda () (call/cc (lambda (caller) (set! return caller) (resume #f)))))
(report 'continuations
        (let ((next (leaves (tree 12))))
          (let sum ((total 0)) (let ((leaf (next))) (if leaf (sum (+ total leaf)) total)))))

(define (answer step)
  (call-with-prompt 'ask step
    (lambda (resume i) (answer (lambda () (resume (number->string i)))))))
(report 'prompts
        (string-length
         (string-concatenate
          (answer (lambda ()
                    (fold (lambda (i all) (cons (abort-to-prompt 'ask i) all)) '() (iota 20000)))))))

(report 'deep-recursion (apply + (let build ((n 200000)) (if (zero? n) '() (cons n (build (- n 1)))))))

;; All of these at once: threads that share a weak table and a guardian, and run generators.
(let ((shared (make-weak-key-hash-table)) (guardian (make-guardian)) (label (make-fluid)))
  (define (stamped? item) (equal? (number->string (car item)) (cdr item)))
  (define (drain) (let ((item (guardian))) (or (not item) (and (stamped? item) (drain)))))
  (define (mixer seed)
    (with-fluids ((label (make-string seed #\x)))
      (let ((next (leaves (tree 11))))
        (let loop ((i 0) (kept '()))
          (let ((item (cons i (number->string i))))
            (hashq-set! shared item (make-vector (+ 1 (modulo i 40)) i))
            (guardian item)
            (if (and (next) (drain))
                (loop (+ i 1) (if (zero? (modulo i seed)) (cons item kept) kept))
                (list i (string-length (fluid-ref label))
                      (count (lambda (item) (= (car item) (vector-ref (hashq-ref shared item) 0)))
                             kept))))))))
  (report 'together (n-par-map 4 mixer (iota 8 2))))

;; Ports are closed by their finalizers, or the descriptors would run out.
(do ((i 0 (+ i 1))) ((= i 3000))
  (read (open-input-file (car (command-line))))
  (when (zero? (modulo i 250)) (gc) (usleep 1000)))
(report 'ports (< (let ((count 0)) (port-for-each (lambda (port) (set! count (+ count 1)))) count)
                  1500))
