;;; LaneLens for Emacs with Eglot. Add this to your init file.  -*- lexical-binding: t -*-

;; LLVM's own llvm-mode is used if it is installed. Otherwise a plain mode stands in.
(unless (require 'llvm-mode nil t)
  (define-derived-mode llvm-mode prog-mode "LLVM"
    "Major mode for LLVM IR."
    (setq-local comment-start "; ")))
(add-to-list 'auto-mode-alist '("\\.ll\\'" . llvm-mode))

(with-eval-after-load 'eglot
  (add-to-list 'eglot-server-programs '(llvm-mode "lanelens" "serve")))
(add-hook 'llvm-mode-hook #'eglot-ensure)
